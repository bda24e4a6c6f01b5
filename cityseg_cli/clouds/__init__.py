"""Reading and writing files; units and local frames."""
