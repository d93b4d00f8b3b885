"""A throwaway control plane and backend, on loopback."""
