"""What every engine takes and gives."""
