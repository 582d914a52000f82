"""A server on the official Python SDK, over stdio."""

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("python-test")


@server.tool()
def add(a: int, b: int) -> int:
    """Adds two numbers."""
    return a + b


@server.tool()
def split(text: str) -> list[str]:
    """Splits a text into words."""
    return text.split()


@server.tool()
def refuse() -> str:
    """Always fails."""
    raise ToolError("not today")


server.run()
