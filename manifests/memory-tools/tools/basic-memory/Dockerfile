FROM python:3.12-slim
RUN pip install --no-cache-dir basic-memory==0.24.1
ENV BASIC_MEMORY_NO_PROMOS=1 BASIC_MEMORY_AUTO_UPDATE=false FASTMCP_CHECK_FOR_UPDATES=off
# It would otherwise want a model from Hugging Face, and without that each search finds nothing.
ENV BASIC_MEMORY_SEMANTIC_SEARCH_ENABLED=false
CMD ["sh", "-c", "HOME=$SEALRUN_STATE exec basic-memory mcp --transport streamable-http --host 127.0.0.1 --port 8000"]
