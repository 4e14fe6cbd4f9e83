"""For each lesson, a TOML file of titles and hints, and a Python file of tasks."""
