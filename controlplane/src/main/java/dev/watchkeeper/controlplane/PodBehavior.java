package dev.watchkeeper.controlplane;

/**
 * What a Pod does on a simulated node. It is chosen by {@link ControlPlane#simulate}, or by the Pod's annotation
 * {@code watchkeeper.dev/simulate}, whose values are {@code run}, {@code fail}, {@code crash-loop} and {@code hang}.
 */
public enum PodBehavior {
    /** Becomes Ready, or succeeds at once if its restart policy lets it end. The default. */
    RUN,
    /** Ends in the phase Failed. */
    FAIL,
    /** Stays in CrashLoopBackOff. */
    CRASH_LOOP,
    /** Runs, and neither becomes Ready nor ends. */
    HANG
}
