"""Lists and calls every tool of `skills mcp` with the official Python SDK. Usage: mcp_client.py SKILLS_BINARY"""

import asyncio
import sys

from mcp.client.stdio import stdio_client

from mcp import ClientSession, StdioServerParameters

CALLS = {
    "search": ({"query": "bank conflict", "backend": "cuda"}, "cuda-shared-memory"),
    "show": ({"name": "split-k"}, "## Fixtures"),
    "render": ({"task": "softmax in Triton", "budget": 3000}, "# Skill: reduce"),
    "lint": ({"source": "__global__ void k(long* p) { atomicAdd(p, 1); }"}, "atomic-type"),
}


async def main() -> None:
    server = StdioServerParameters(command=sys.argv[1], args=["mcp"])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        names = [tool.name for tool in (await session.list_tools()).tools]
        for name in names:
            arguments, expected = CALLS[name]
            text = (await session.call_tool(name, arguments)).content[0].text
            assert expected in text, text
        assert (await session.call_tool("show", {"name": "nope"})).model_dump(by_alias=True)["isError"]
        print(*names)


asyncio.run(main())
