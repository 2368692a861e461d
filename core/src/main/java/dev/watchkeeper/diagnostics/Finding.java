package dev.watchkeeper.diagnostics;

/**
 * Something that makes an operator slow or wrong.
 *
 * @param code the sort of finding, for scripts: {@code workers-saturated}, {@code stuck-reconcile} and so on
 * @param subject the controller, informer or object concerned
 * @param certain false if the evidence only makes it likely
 */
public record Finding(String code, Severity severity, String subject, boolean certain, String evidence, String remedy) {
    /** Worst first. */
    public enum Severity {
        /** Some work is not being done. */
        CRITICAL,
        /** Work is late or wasted. */
        WARNING
    }
}
