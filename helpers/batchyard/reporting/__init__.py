"""What the library tells its caller: progress, findings, wording and the style of figures."""
