"""The jobs: demo, lift, train, evaluate, publish and benchmark."""
