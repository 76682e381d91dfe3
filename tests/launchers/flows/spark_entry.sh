# Stands in for the entry point of Spark's image, with every address on loopback.
if [ "$1" = driver ]; then
    shift
    exec spark-submit --deploy-mode client --conf spark.driver.host=127.0.0.1 --conf spark.driver.bindAddress=127.0.0.1 "$@"
fi
# A container's first process cannot be killed from inside, so the executor is the second.
sh -c 'EXECUTOR_PID=$$ exec spark-class org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend "$@"' executor \
    --driver-url "$SPARK_DRIVER_URL" --app-id "$SPARK_APPLICATION_ID" --executor-id "$SPARK_EXECUTOR_ID" --cores 1 \
    --podName "$SPARK_EXECUTOR_POD_NAME" --hostname 127.0.0.1 --bind-address 127.0.0.1
exit $?
