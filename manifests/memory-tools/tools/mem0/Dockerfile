FROM python:3.12-slim
RUN pip install --no-cache-dir mem0ai==2.2.1 mcp==2.4.1
ENV MEM0_TELEMETRY=False
COPY server.py /server.py
CMD ["python3", "/server.py"]
