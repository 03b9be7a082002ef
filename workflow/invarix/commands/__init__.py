"""The subcommands of invarix."""
