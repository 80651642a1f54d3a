from tests.cluster import dask_client  # noqa: F401
from tests.postgres import postgres, postgres_server  # noqa: F401
