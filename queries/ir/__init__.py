"""Everything that is specific to one IR. Generic code reaches it through `profile.get_ir_profile`."""
