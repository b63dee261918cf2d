"""Routes for history: looking through it, reviewing turns, and putting files back."""
