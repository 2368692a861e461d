package dev.watchkeeper.store.internal;

import dev.watchkeeper.cache.internal.Codec;
import dev.watchkeeper.cache.internal.Deflated;
import dev.watchkeeper.cache.internal.Dictionary;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
import dev.watchkeeper.cache.internal.Stored;
import dev.watchkeeper.informer.StateException;
import dev.watchkeeper.informer.StateStore;
import dev.watchkeeper.informer.internal.storage.Provenance;
import dev.watchkeeper.transport.Kind;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Snapshots and positions in one of a store's checkpoints. Used by one thread at a time. */
final class CheckpointFile<T extends HasMetadata> implements AutoCloseable {
    private static final Logger log = LoggerFactory.getLogger(CheckpointFile.class);

    record Contents<T extends HasMetadata>(
            List<Packed<T>> objects, List<Packed<T>> offered, Map<String, CheckpointFormat.Position> positions) {}

    private final StateStore.Checkpoint checkpoint;
    private final String name;
    private final Codec<T> codec;
    private final boolean secret;
    private final boolean hollow;
    private final Deflated.Encoder deflater = new Deflated.Encoder();
    private final Map<Dictionary, String> storedDictionaries = new HashMap<>();

    CheckpointFile(StateStore.Checkpoint checkpoint, String name, Codec<T> codec, Kind<T> kind, boolean keepsSecrets) {
        this.checkpoint = checkpoint;
        this.name = name;
        this.codec = codec;
        this.secret = kind.apiVersion().equals("v1") && kind.name().equals("Secret");
        this.hollow = secret && !keepsSecrets;
    }

    /** A {@code disposable} checkpoint of other provenance is emptied; any other is refused. */
    Contents<T> load(Provenance ours, boolean disposable) throws IOException {
        Map<String, byte[]> rows = new HashMap<>();
        checkpoint.load(rows::put);
        Map<String, byte @Nullable []> tidying = new HashMap<>();
        Contents<T> contents;
        try {
            byte[] stored = rows.get(CheckpointFormat.PROVENANCE);
            if (stored == null && !rows.isEmpty()) {
                throw new IOException("its provenance is missing");
            }
            String mismatch = stored == null ? null : mismatch(ours, CheckpointFormat.provenance(stored));
            if (mismatch != null) {
                if (!disposable) {
                    throw new StateException(
                            "the stored state '" + name + "' is refused: " + mismatch
                                    + ". Use another store, or reset this one",
                            null);
                }
                log.info("Discarding the stored '{}': {}", name, mismatch);
                rows.keySet().forEach(key -> tidying.put(key, null));
                rows.clear();
            }
            contents = decode(rows, tidying);
        } catch (IOException e) {
            throw new StateException(
                    "the stored state '" + name + "' cannot be read, and is left as it is: " + e.getMessage(), e);
        }
        tidying.put(CheckpointFormat.PROVENANCE, CheckpointFormat.encode(ours));
        checkpoint.commit(tidying, 0);
        return contents;
    }

    /** How the stored provenance differs, or null if the state is ours. */
    private static @Nullable String mismatch(Provenance ours, Provenance stored) {
        boolean byUid = !ours.cluster().isEmpty() && !stored.cluster().isEmpty();
        if (byUid && !ours.cluster().equals(stored.cluster())) {
            return "it belongs to another cluster (kube-system " + stored.cluster() + ", not " + ours.cluster() + ")";
        }
        if (!byUid && !ours.endpoint().equals(stored.endpoint())) {
            return "it belongs to another cluster (" + stored.endpoint() + ", not " + ours.endpoint() + ")";
        }
        // A watch may begin to keep managed fields. Its stored objects get them when they next change.
        return ours.watch().equals(stored.watch()) || ours.watch().equals(stored.watch() + "+managedFields")
                ? null
                : "it was recorded for [" + stored.watch() + "], not [" + ours.watch() + "]";
    }

    boolean hasObjects() throws IOException {
        var any = new AtomicBoolean();
        checkpoint.load((key, row) -> any.compareAndSet(false, key.startsWith(CheckpointFormat.OBJECT)));
        return any.get();
    }

    private Contents<T> decode(Map<String, byte[]> rows, Map<String, byte @Nullable []> tidying) throws IOException {
        Map<String, Dictionary> dictionaries = new HashMap<>();
        rows.forEach((key, row) -> {
            if (key.startsWith(CheckpointFormat.DICTIONARY)) {
                dictionaries.put(Provenance.hash(row), new Dictionary(row));
            }
        });
        var contents = new Contents<T>(new ArrayList<>(), new ArrayList<>(), new HashMap<>());
        List<CheckpointFormat.Entry> objects = new ArrayList<>();
        List<CheckpointFormat.Entry> offered = new ArrayList<>();
        Set<Dictionary> used = new HashSet<>();
        for (Map.Entry<String, byte[]> row : rows.entrySet()) {
            if (row.getKey().startsWith(CheckpointFormat.POSITION)) {
                contents.positions()
                        .put(
                                row.getKey().substring(CheckpointFormat.POSITION.length()),
                                CheckpointFormat.position(row.getValue()));
            } else if (row.getKey().startsWith(CheckpointFormat.OBJECT)
                    || row.getKey().startsWith(CheckpointFormat.OFFERED)) {
                CheckpointFormat.Entry entry = CheckpointFormat.object(row.getValue(), dictionaries);
                (row.getKey().startsWith(CheckpointFormat.OBJECT) ? objects : offered).add(entry);
                used.add(entry.body().dictionary());
            }
        }
        dictionaries.forEach((hash, dictionary) -> {
            if (used.contains(dictionary)) {
                storedDictionaries.put(dictionary, hash);
            } else {
                tidying.put(CheckpointFormat.DICTIONARY + hash, null);
            }
        });
        restore(objects, contents.objects());
        restore(offered, contents.offered());
        return contents;
    }

    private void restore(List<CheckpointFormat.Entry> entries, List<Packed<T>> target) throws IOException {
        entries.sort(Comparator.comparing(entry -> entry.metadata().key()));
        BiFunction<Metadata, Stored, Packed<T>> restorer = codec.restorer();
        for (CheckpointFormat.Entry entry : entries) {
            try {
                target.add(restorer.apply(entry.metadata(), entry.body()));
            } catch (IllegalStateException damaged) {
                throw new IOException(entry.metadata().key() + ": " + damaged.getMessage(), damaged);
            }
        }
    }

    /**
     * The entries for a batch, in which a null object is a removal. They must be committed before the next is encoded.
     */
    Map<String, byte @Nullable []> encode(
            Map<String, @Nullable Packed<T>> objects, Map<String, CheckpointFormat.Position> positions) {
        Map<String, byte @Nullable []> entries = new HashMap<>();
        objects.forEach((row, object) -> entries.put(row, object == null ? null : encode(object, entries)));
        positions.forEach((namespace, position) ->
                entries.put(CheckpointFormat.POSITION + namespace, CheckpointFormat.encode(position)));
        return entries;
    }

    private byte[] encode(Packed<T> object, Map<String, byte @Nullable []> entries) {
        Stored body = hollow ? Codec.hollow(object, deflater) : secret ? object.storedAlone(deflater) : object.stored();
        String dictionary = body.dictionary().bytes().length == 0
                ? ""
                : storedDictionaries.computeIfAbsent(body.dictionary(), fresh -> {
                    String hash = Provenance.hash(fresh.bytes());
                    entries.put(CheckpointFormat.DICTIONARY + hash, fresh.bytes());
                    return hash;
                });
        return CheckpointFormat.encode(object, body, dictionary);
    }

    boolean carriesOutput() {
        return checkpoint.carriesOutput();
    }

    void commit(Map<String, byte @Nullable []> entries, int changes) throws IOException {
        checkpoint.commit(entries, changes);
    }

    @Override
    public void close() {
        checkpoint.close();
        deflater.close();
    }
}
