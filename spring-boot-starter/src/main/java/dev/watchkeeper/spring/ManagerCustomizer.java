package dev.watchkeeper.spring;

import dev.watchkeeper.Manager;

/** A bean that sets what no {@code watchkeeper.*} property does. The properties override it. */
@FunctionalInterface
public interface ManagerCustomizer {
    /** Called once, before the manager is built. */
    void customize(Manager.Builder builder);
}
