package dev.watchkeeper.simulation.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.informer.internal.reflector.Inventory;
import dev.watchkeeper.informer.internal.reflector.ListWatcher;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.Pager;
import dev.watchkeeper.transport.internal.WatchStream;
import dev.watchkeeper.transport.internal.http.Failures;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.transport.internal.json.RawObject;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * API servers behind a load balancer. Lists come from etcd. Watches come from each server's own cache, which may lag,
 * or for a kind without one from etcd too. A watch from a version in the future is accepted, and stays silent.
 */
final class ModelApiServers {
    private static final int SERVERS = 3;

    private static final class Server {
        long oldest;
        long frozenAt;
        long lagsUntil;
        long downUntil;
        int breaks;
        boolean breaksCleanly;
    }

    /** Versions that a comparison has passed over, directly after a watch that ran to its end. */
    record Compared(long after, long upTo) {}

    final List<Compared> comparisons = new ArrayList<>();

    /** Events after a restore, and before the informer's next list. */
    final Set<ModelEtcd.Event> afterRestore = new HashSet<>();

    long lastListed;
    int watches;
    int otherRequests;

    private final World world;
    private final ModelEtcd etcd;
    private final boolean cached;
    private final boolean bookmarks;
    private final Duration stallTimeout;
    private final List<Server> servers =
            Stream.generate(Server::new).limit(SERVERS).toList();
    private long throttledUntil;
    private long stalledUntil;
    private long restoredAt = -1;
    private long lastRestoreAt = -1;

    ModelApiServers(World world, ModelEtcd etcd, boolean cached, boolean bookmarks, Duration stallTimeout) {
        this.world = world;
        this.etcd = etcd;
        this.cached = cached;
        this.bookmarks = cached && bookmarks;
        this.stallTimeout = stallTimeout;
    }

    private Server server(int number) {
        return servers.get(number % SERVERS);
    }

    /** The fourth subject stands for all servers. */
    void lag(int subject, long nanos) {
        for (Server server : subject == SERVERS ? servers : List.of(server(subject))) {
            server.frozenAt = visible(server);
            server.lagsUntil = world.now() + nanos;
            world.at(server.lagsUntil, () -> {});
        }
    }

    /** The cache is filled anew from etcd, which ends its watches and forgets its history. */
    void refillCache(int number) {
        Server server = server(number);
        server.oldest = etcd.revision();
        server.lagsUntil = 0;
        server.breaks++;
        server.breaksCleanly = true;
    }

    void restart(int number, long downNanos) {
        refillCache(number);
        server(number).breaksCleanly = false;
        server(number).downUntil = Math.max(server(number).downUntil, world.now() + downNanos);
    }

    void cutConnections() {
        for (Server server : servers) {
            server.breaks++;
            server.breaksCleanly = false;
        }
    }

    void throttle(long nanos) {
        throttledUntil = world.now() + nanos;
    }

    void stall(long nanos) {
        stalledUntil = world.now() + nanos;
    }

    /** As Kubernetes requires, every server is stopped for it. */
    void restoreEtcd(int revisionsLost, long downNanos) {
        etcd.restore(revisionsLost);
        IntStream.range(0, SERVERS).forEach(number -> restart(number, downNanos));
        restoredAt = restoredAt < 0 ? world.now() : restoredAt;
        lastRestoreAt = restoredAt;
        lastListed = Math.min(lastListed, etcd.revision());
    }

    /**
     * A restarted informer may go on from a checkpoint that is older than the restore, and has to find it out again.
     */
    void informerRestarted() {
        restoredAt = lastRestoreAt;
    }

    private long visible(Server server) {
        return cached && world.now() < server.lagsUntil ? server.frozenAt : etcd.revision();
    }

    ListWatcher connect(SimulatedProcess process) {
        return new Connection(process);
    }

    private final class Connection implements ListWatcher {
        private final SimulatedProcess process;
        private boolean lastWatchRanOut;
        private long expiredAtRenewal = -1;

        Connection(SimulatedProcess process) {
            this.process = process;
        }

        private Server reach() {
            lastWatchRanOut = false;
            expiredAtRenewal = -1;
            process.blockUntil(world.now() + World.millis(1 + world.random.nextInt(40)), () -> false);
            Server server = server(world.random.nextInt(SERVERS));
            if (!process.isAlive() || world.now() < server.downUntil) {
                throw new ApiException(0, "", "connection refused", Duration.ZERO);
            }
            stallIfDue();
            if (world.now() < throttledUntil) {
                throw new ApiException(
                        429, "TooManyRequests", "throttled", Duration.ofSeconds(1 + world.random.nextInt(8)));
            }
            return server;
        }

        private void stallIfDue() {
            if (world.now() < stalledUntil) {
                process.sleep(stallTimeout);
                throw new ApiException(0, "Stalled", "the connection stalled", Duration.ZERO);
            }
        }

        /** The answer takes a while to arrive, and may break on the way. */
        private String read(Consumer<ModelEtcd.Event> each) {
            otherRequests++;
            Server server = reach();
            int breaks = server.breaks;
            long version = etcd.revision();
            Collection<ModelEtcd.Event> objects = etcd.objects().values();
            process.blockUntil(world.now() + World.millis(world.random.nextInt(200)), () -> false);
            if (!process.isAlive() || server.breaks != breaks) {
                throw new ApiException(0, "", "connection reset", Duration.ZERO);
            }
            objects.forEach(each);
            return Long.toString(version);
        }

        private String listed(String version) {
            lastListed = Long.parseLong(version);
            if (restoredAt >= 0) {
                etcd.log.stream()
                        .filter(event -> event.at >= restoredAt && event.version <= lastListed)
                        .forEach(afterRestore::add);
                restoredAt = -1;
            }
            return version;
        }

        @Override
        public String list(Pager.Items items) {
            return listed(read(event -> {
                try {
                    items.accept(event.object());
                } catch (IOException e) {
                    throw new UncheckedIOException(e);
                }
            }));
        }

        @Override
        public Inventory inventory(Predicate<String> namespaces) {
            long expired = expiredAtRenewal;
            Map<String, String> states = new HashMap<>();
            String version = listed(read(event -> states.put(event.uid, Long.toString(event.version))));
            if (expired >= 0) {
                comparisons.add(new Compared(expired, lastListed));
            }
            return new Inventory(version, states);
        }

        @Override
        public String currentVersion() {
            return read(event -> {});
        }

        @Override
        public void watch(String from, long seconds, Events events) {
            watches++;
            boolean renewal = lastWatchRanOut;
            Server server = reach();
            if (Long.parseLong(from) < (cached ? server.oldest : etcd.compacted())) {
                expiredAtRenewal = renewal ? Long.parseLong(from) : -1;
                throw Failures.inStream(Json.object().put("code", 410));
            }
            try {
                lastWatchRanOut = stream(server, Long.parseLong(from), world.now() + World.seconds(seconds), events);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        /** Says whether it ran to its end. */
        private boolean stream(Server server, long from, long end, Events events) throws IOException {
            int breaks = server.breaks;
            long sent = from;
            while (true) {
                long seen = sent;
                process.blockUntil(
                        end, () -> visible(server) > seen || server.breaks != breaks || world.now() < stalledUntil);
                stallIfDue();
                if (!process.isAlive() || (server.breaks != breaks && !server.breaksCleanly)) {
                    throw new ApiException(0, "", "connection reset", Duration.ZERO);
                }
                if (server.breaks != breaks) {
                    return false;
                }
                sent = Math.max(sent, visible(server));
                for (ModelEtcd.Event event : List.copyOf(etcd.log)) {
                    if (event.version > seen && event.version <= sent && !events.accept(event.type, event.object())) {
                        return false;
                    }
                }
                if (world.now() >= end) {
                    return !bookmarks || sent == from || events.accept(WatchStream.Type.BOOKMARK, bookmark(sent));
                }
            }
        }

        @Override
        public boolean isNamespaced() {
            return true;
        }

        @Override
        public Set<String> uidsAt(Key key) {
            throw new UnsupportedOperationException("the model has no selectors");
        }

        @Override
        public Set<String> allUids() {
            throw new UnsupportedOperationException("the model has no selectors");
        }
    }

    static RawObject bookmark(long version) {
        return RawObject.of(("{\"metadata\":{\"resourceVersion\":\"" + version + "\"}}").getBytes(UTF_8), false);
    }
}
