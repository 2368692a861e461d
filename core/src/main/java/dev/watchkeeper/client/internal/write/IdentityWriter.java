package dev.watchkeeper.client.internal.write;

import dev.watchkeeper.client.internal.state.Written;
import dev.watchkeeper.runtime.internal.Scheduler;
import dev.watchkeeper.transport.ApiException;

/**
 * Settles which object a reconcile's write is about. A write to the reconciled object's key is for that object alone,
 * and a generated name is chosen here, so that a create whose answer is lost can be looked up.
 */
public record IdentityWriter(WriteScope scope, RequestLog log, Scheduler scheduler, Writer next) implements Writer {
    /** As the server generates names. */
    private static final String ALPHABET = "bcdfghjklmnpqrstvwxz2456789";

    private static final int SUFFIX = 5;
    private static final int LONGEST_PREFIX = 63 - SUFFIX;
    private static final int NAME_ATTEMPTS = 8;

    @Override
    public Written write(Write write) {
        if (write.verb() == Write.Verb.CREATE
                && write.target().key().name().isEmpty()
                && write.target().resource().listable()) {
            String prefix = write.peek().at("/metadata/generateName").asString("");
            if (!prefix.isEmpty()) {
                return createNamed(write, prefix);
            }
        }
        if (write.verb() != Write.Verb.DELETE) {
            log.keep(write.target().id());
        }
        boolean anonymous = write.uid().isEmpty() && write.verb() != Write.Verb.CREATE;
        return next.write(
                anonymous && scope.we().isOwner(write.target())
                        ? write.only(scope.we().owner().uid(), write.version())
                        : write);
    }

    private Written createNamed(Write write, String prefix) {
        for (int attempt = 1; ; attempt++) {
            var name = new StringBuilder(prefix.substring(0, Math.min(prefix.length(), LONGEST_PREFIX)));
            scheduler.random().ints(SUFFIX, 0, ALPHABET.length()).forEach(i -> name.append(ALPHABET.charAt(i)));
            Write named = write.renamed(name.toString());
            try {
                log.keep(named.target().id());
                return next.write(named);
            } catch (ApiException e) {
                if (!e.reason().equals("AlreadyExists") || attempt == NAME_ATTEMPTS) {
                    throw e;
                }
            }
        }
    }
}
