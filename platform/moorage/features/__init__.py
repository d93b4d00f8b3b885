"""What the platform does besides running components and resources. `table.py` lists the folders here."""
