"""From ordinary photos to masks. It needs the `photos` extra."""
