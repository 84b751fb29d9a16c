"""Built-in acceptors."""
