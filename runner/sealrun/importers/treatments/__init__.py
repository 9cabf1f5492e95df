"""Turns an instruction file, a skill, a plug-in or an MCP configuration into two arms."""
