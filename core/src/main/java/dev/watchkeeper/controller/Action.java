package dev.watchkeeper.controller;

/** Something done to a value, which may fail. */
@FunctionalInterface
public interface Action<V> {
    void run(V value) throws Exception;
}
