"""The flat methods that users compare with, and the comparison."""
