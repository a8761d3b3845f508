"""Workers on a Dask cluster. No other package imports `distributed`."""
