package dev.watchkeeper.client.internal.deletion;

import dev.watchkeeper.informer.internal.InformerHandle;
import dev.watchkeeper.informer.internal.spec.Coverage;
import dev.watchkeeper.runtime.internal.Permit;
import dev.watchkeeper.runtime.internal.Refusal;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.runtime.internal.Trouble;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one gate for whatever the runtime destroys or lets go of. It asks for evidence that is current, then for the
 * right to act, and says what it did and why.
 *
 * @param story hears each line that is logged
 */
public record Deletions(String actor, Permit permit, Consumer<String> story, Logger log) {
    public Deletions(String actor, Permit permit, Consumer<String> story) {
        this(actor, permit, story, LoggerFactory.getLogger(Deletions.class));
    }

    /** The deed itself. It says false if it found nothing left to do. */
    public interface Effect<E extends Exception> {
        boolean run() throws E;
    }

    /** Says whether the deed was done. It is given as the log will tell it, such as {@code pruned Secret shop/web}. */
    public <E extends Exception> boolean pass(String deed, Evidence evidence, Effect<E> effect) throws E {
        if (!evidence.holds()) {
            return false;
        }
        permit.require();
        boolean done = effect.run();
        if (done) {
            String line = Text.line(deed + ", as " + evidence.reason(), 1000);
            log.info("{} {}", actor, line);
            story.accept(line);
        }
        return done;
    }

    /** Waits, unless what a cache lacks in a namespace does not exist. A kind that is not served has no objects. */
    public static void requireCurrent(InformerHandle<?> cache, String namespace) {
        Coverage coverage = cache.coverage(namespace);
        if (coverage != Coverage.CURRENT && !(coverage == Coverage.NOT_SERVED && cache.isOptional())) {
            throw new Refusal.Thrown(
                    Refusal.Reason.NOT_CURRENT,
                    "the cache of " + cache.spec().kind() + " is " + coverage + ", so it may lack children: "
                            + cache.trouble().map(Trouble::cause).orElse("it is catching up"));
        }
    }
}
