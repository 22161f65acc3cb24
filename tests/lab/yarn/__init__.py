"""A real ResourceManager and NodeManagers, and an application master to run on them."""
