"""evalsite, with GraphQL, MCP, a wizard and a protocol of its own."""
