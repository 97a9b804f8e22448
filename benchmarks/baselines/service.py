"""The serving baseline: a plain FastAPI service that forwards the stock searches.

It uses the same server, event loop and engine client as `esplugin serve`, and holds every request's filters in memory.
"""

import multiprocessing
import socket
from contextlib import contextmanager


@contextmanager
def run_stock_service(context, inventory, workloads):
    """Start the service and yield its URL immediately. Requests block until it is ready."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        arguments = listener, context, inventory, workloads
        process = multiprocessing.get_context("spawn").Process(target=_serve, args=arguments)
        process.start()
    try:
        yield url
    finally:
        process.terminate()
        process.join()


def _serve(listener, context, inventory, workloads):
    import gc

    import uvicorn
    from fastapi import FastAPI
    from pydantic import BaseModel

    from benchmarks.baselines.searches import StockSearches

    class MatchRequest(BaseModel):
        workload: str
        baseline: str
        value: str

    app, stock = FastAPI(), StockSearches(context.open_plugin(inventory), context.data)
    baselines = {workload.name: stock.build_baselines(workload) for workload in workloads}

    @app.get("/baselines")
    def list_baselines() -> dict:
        return {workload: list(searches) for workload, searches in baselines.items()}

    @app.post("/match")
    def match(request: MatchRequest) -> dict:
        hits = baselines[request.workload][request.baseline](request.value)
        return {"ads": [{"id": hit["_id"], "score": hit["_score"]} | hit["_source"] for hit in hits]}

    @app.get("/spell")
    async def spell(q: str) -> dict:
        return {"query": q, "suggestion": stock.correct(q)}

    gc.freeze()
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
