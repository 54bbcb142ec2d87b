"""Redoubt's speed and memory on real servers, with durability on."""
