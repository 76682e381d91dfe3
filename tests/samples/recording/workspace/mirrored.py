"""TensorFlow's MultiWorkerMirroredStrategy. FAULT names what goes wrong on this worker."""

import os
import signal
import time

import tensorflow as tf

FAULT = os.environ["FAULT"]


def main():
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    with strategy.scope():
        weights = tf.Variable(tf.ones([16, 1]), aggregation=tf.VariableAggregation.MEAN)

    def replica_step(inputs):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(inputs @ weights))
        weights.assign_sub(0.05 * tape.gradient(loss, weights))
        return loss

    @tf.function
    def train_step(inputs):
        return strategy.reduce("MEAN", strategy.run(replica_step, args=(inputs,)), axis=None)

    for step in range(12):
        if step == 6 and FAULT == "SIGKILL":
            os.kill(os.getpid(), signal.SIGKILL)
        values = tf.random.normal([500 if step == 6 and FAULT == "exception" else 512])
        print(f"step {step} loss={train_step(tf.reshape(values, [32, 16])):.4f}")
        time.sleep(0.2)


if __name__ == "__main__":
    main()
