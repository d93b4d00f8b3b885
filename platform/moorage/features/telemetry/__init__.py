"""An OpenTelemetry collector for each environment."""
