"""What an ansatz can learn from data: Fisher metrics, their ranks, and Lie algebras."""
