"""What queries need to know about PyPTO tile graphs."""
