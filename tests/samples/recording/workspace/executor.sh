# A Spark executor for the driver in etl.py.
until [ -e driver-ready ]; do sleep 0.2; done
exec spark-class org.apache.spark.executor.CoarseGrainedExecutorBackend \
    --driver-url spark://CoarseGrainedScheduler@127.0.0.1:7078 \
    --executor-id "$RANK" --hostname 127.0.0.1 --cores 1 --app-id etl
