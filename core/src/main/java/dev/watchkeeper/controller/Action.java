package dev.watchkeeper.controller;

/** Something done to a value, which may fail. */
@FunctionalInterface
public interface Action<V> {
    /** Whoever takes the action says on which thread it runs, and what a failure leads to. */
    void run(V value) throws Exception;
}
