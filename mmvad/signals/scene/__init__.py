"""What is normal for one fixed camera, and how a moment departs from it."""
