package dev.watchkeeper.recorder.internal.intake;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.informer.Informer;
import dev.watchkeeper.recorder.internal.journal.Entry;
import dev.watchkeeper.recorder.internal.journal.Facts;
import dev.watchkeeper.recorder.internal.journal.KindNames;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Picks the Events about the objects that a selector selects. An Event has no labels of its object's. */
final class SelectedEvents {
    private static final int REMEMBERED = 100_000;
    private static final Duration RECENT = Duration.ofSeconds(10);
    private static final Duration WAIT_FOR_OBJECT = Duration.ofMillis(500);

    private static final Duration WAIT_FOR_CACHE = Duration.ofMinutes(2);

    private final Instant followingSince = Instant.now();
    private final Selector selector;
    private final Map<String, Informer<GenericKubernetesResource>> objects;

    /** Those that were selected and have gone, as their last Events come later. */
    private final Set<List<String>> gone = Collections.synchronizedSet(new LinkedHashSet<>());

    /** {@code objects} holds the metadata of all objects of the kinds that count, by {@link Records#groupAndKind}. */
    SelectedEvents(Selector selector, Map<String, Informer<GenericKubernetesResource>> objects) {
        this.selector = selector;
        this.objects = objects;
    }

    void follow(Informer<GenericKubernetesResource> informer) {
        informer.subscribe(change -> {
            if (change instanceof Change.Deleted<?> deleted
                    && selector.matches(deleted.object().labels())) {
                synchronized (gone) {
                    gone.add(List.of(
                            deleted.object().kind().name(),
                            deleted.object().namespace(),
                            deleted.object().name()));
                    if (gone.size() > REMEMBERED) {
                        gone.remove(gone.iterator().next());
                    }
                }
            }
        });
    }

    boolean admits(Entry event) throws InterruptedException {
        if (event.isGap()) {
            return true;
        }
        Facts facts = Facts.of(event);
        Entry.Subject about = event.subject();
        Map<String, String> own = Facts.labels(facts.record().at("/object/metadata/labels"));
        if (!own.isEmpty() && selector.matches(own)) {
            return true;
        }
        Informer<?> cache = objects.get(KindNames.groupAndKind(about.apiVersion(), about.kind()));
        if (cache != null && !cache.awaitSync(WAIT_FOR_CACHE.minus(Duration.between(followingSince, Instant.now())))) {
            return true;
        }
        // The Event may have come a moment before its object.
        for (Instant end = Collections.min(List.of(
                        event.time().plus(WAIT_FOR_OBJECT), facts.happened().plus(RECENT)));
                cache != null;
                Thread.sleep(20)) {
            Optional<? extends Snapshot<?>> object = cache.get(about.namespace(), about.name());
            if (object.isPresent()) {
                return selector.matches(object.get().labels());
            }
            if (gone.contains(List.of(about.kind(), about.namespace(), about.name()))
                    || Instant.now().isAfter(end)) {
                // What went while nobody was looking may have been selected, and one record too many is the lesser
                // harm.
                return gone.contains(List.of(about.kind(), about.namespace(), about.name()))
                        || facts.happened().isBefore(followingSince);
            }
        }
        return false;
    }
}
