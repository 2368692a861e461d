package dev.watchkeeper.simulation.internal;

import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.informer.Change;
import dev.watchkeeper.transport.internal.WatchStream;
import io.fabric8.kubernetes.api.model.ConfigMap;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** A handler that notes what it hears, and then judges it against the true history. */
final class Subscriber {
    private record Heard(Change<ConfigMap> change, int life) {}

    private final List<Heard> heard = new ArrayList<>();
    private final ModelEtcd etcd;
    private final ModelApiServers servers;

    /** What happened up to the first list is summed up by that list. */
    private long since = Long.MAX_VALUE;

    private int life;

    Subscriber(ModelEtcd etcd, ModelApiServers servers) {
        this.etcd = etcd;
        this.servers = servers;
    }

    void hear(Change<ConfigMap> change) {
        since = heard.isEmpty() ? servers.lastListed : since;
        heard.add(new Heard(change, life));
    }

    /** A durable subscriber goes on in a new process. */
    void restarted() {
        life++;
    }

    long gaps() {
        return heard.stream()
                .filter(each -> each.change() instanceof Change.Gap)
                .count();
    }

    /** The first promise: each change is delivered, inferred, or inside a gap. */
    Optional<String> firstLoss() {
        return etcd.log.stream()
                .filter(event -> event.version > since && !isAccountedFor(event) && !isStatedException(event))
                .findFirst()
                .map(event -> event + " was neither delivered, nor inferred, nor inside a gap");
    }

    private boolean isAccountedFor(ModelEtcd.Event event) {
        boolean passed = false;
        for (Heard each : heard) {
            if (each.change() instanceof Change.Gap<ConfigMap> gap
                    && !passed
                    && !gap.to().isBefore(Instant.EPOCH.plusNanos(event.at))) {
                return true;
            }
            if (each.change() instanceof Change.OfObject<ConfigMap> change) {
                Snapshot<ConfigMap> object = change.object();
                if (event.type == WatchStream.Type.DELETED
                        ? change instanceof Change.Deleted && object.uid().equals(event.uid)
                        : state(object).equals(event.state())) {
                    return true;
                }
                // A gap explains only what the subscriber has not been led past.
                passed |= Long.parseLong(object.resourceVersion()) > event.version
                        && !etcd.undone.contains(state(object));
            }
        }
        return false;
    }

    /** What docs/informers.md says that a comparison cannot see. */
    private boolean isStatedException(ModelEtcd.Event event) {
        List<ModelEtcd.Event> lifetime =
                etcd.log.stream().filter(other -> other.uid.equals(event.uid)).toList();
        ModelEtcd.Event last = lifetime.get(lifetime.size() - 1);
        // One that a restore hid from the start, and that has gone again, leaves no difference to be found.
        return servers.afterRestore.contains(event)
                || (last.type == WatchStream.Type.DELETED && servers.afterRestore.contains(lifetime.get(0)))
                || (last.type == WatchStream.Type.DELETED
                        && servers.comparisons.stream()
                                .anyMatch(range ->
                                        lifetime.get(0).version > range.after() && last.version <= range.upTo()));
    }

    /** Once the faults have ended, what the subscriber believes is true. */
    Optional<String> falseBelief() {
        Map<String, Heard> latest = new TreeMap<>();
        for (Heard each : heard) {
            if (each.change() instanceof Change.OfObject<ConfigMap> change) {
                latest.put(change.object().uid(), each);
            }
        }
        Map<String, String> truth = new TreeMap<>();
        etcd.objects().values().forEach(event -> truth.put(event.uid, event.state()));
        Map<String, String> belief = new TreeMap<>();
        latest.forEach((uid, each) -> {
            var change = (Change.OfObject<ConfigMap>) each.change();
            // docs/missed-deletes.md: a change that a crash left unacknowledged is not taken back when a restore undoes
            // it.
            if (each.life() < life
                    && !etcd.undone.isEmpty()
                    && (truth.containsKey(uid)
                            && (change instanceof Change.Deleted || etcd.undone.contains(state(change.object()))))) {
                truth.remove(uid);
            } else if (!(change instanceof Change.Deleted)) {
                belief.put(uid, state(change.object()));
            }
        });
        return belief.equals(truth)
                ? Optional.empty()
                : Optional.of(
                        "the subscriber believes in " + belief.values() + ", and the server has " + truth.values());
    }

    static String state(Snapshot<?> object) {
        return object.uid() + "@" + object.resourceVersion();
    }
}
