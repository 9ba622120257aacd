"""What users know about real people: masks, height, weight and sex."""
