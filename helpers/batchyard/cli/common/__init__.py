"""Options, output and prompts that several commands share."""
