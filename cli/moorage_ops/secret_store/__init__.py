"""A cluster's secret store: which entries it needs, who may read them, and writing a value."""
