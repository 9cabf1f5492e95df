"""mem0 is a library, so this gives it two MCP tools. Its models are asked through sealrun's gateway."""

import os

from mcp.server.mcpserver import MCPServer
from mem0 import Memory

STATE, DIMENSIONS = os.environ["SEALRUN_STATE"], int(os.environ["DIMENSIONS"])
# With EXTRACT=no, each line is stored as it is, and no model is asked what to keep.
EXTRACTS = os.environ.get("EXTRACT") != "no"
MOST = int(os.environ.get("TOP_K", "10"))
STORE = {"path": f"{STATE}/qdrant", "on_disk": True, "embedding_model_dims": DIMENSIONS}

server = MCPServer("mem0")
memory = Memory.from_config(
    {
        "llm": {"provider": "openai", "config": {"model": os.environ["MODEL"]}},
        "embedder": {"provider": "openai", "config": {"model": os.environ["EMBEDDER"]}},
        "vector_store": {"provider": "qdrant", "config": STORE},
        "history_db_path": f"{STATE}/history.db",
    }
)


@server.tool()
async def remember(text: str) -> str:
    """Store what matters in a conversation."""
    parts = [text] if EXTRACTS else filter(str.strip, text.splitlines())
    memory.add([{"role": "user", "content": part} for part in parts], user_id="user", infer=EXTRACTS)
    return "Stored."


@server.tool()
async def recall(query: str) -> str:
    """Find the memories that bear on a question."""
    found = memory.search(query, filters={"user_id": "user"}, top_k=MOST)
    return "\n".join(each["memory"] for each in found["results"])


server.run("streamable-http")
