package dev.watchkeeper.store.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Content;
import dev.watchkeeper.cache.internal.Dictionary;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Stored;
import dev.watchkeeper.informer.internal.storage.Provenance;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInput;
import java.io.DataInputStream;
import java.io.DataOutput;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32C;

/** The stored form of a checkpoint's entries, as docs/storage.md describes it. Changing it takes a new version. */
final class CheckpointFormat {
    static final int FORMAT = 2;
    static final String PROVENANCE = "provenance";
    static final String POSITION = "position/";
    static final String DICTIONARY = "dictionary/";
    static final String OBJECT = "object/";
    static final String OFFERED = "offered/";

    /** An empty version means that the objects are of no one resourceVersion. */
    record Position(String version, Instant time) {}

    record Entry(Metadata metadata, Stored body) {}

    private static final List<Content> CONTENTS = List.of(Content.WHOLE, Content.UNUSABLE, Content.HOLLOW);

    /**
     * Anyone can make an owner's name longer than writeUTF bears, so a piece of this length means that another follows.
     */
    private static final int CHUNK = 16_384;

    private CheckpointFormat() {}

    static byte[] encode(Provenance provenance) {
        return write(out -> strings(out, provenance.cluster(), provenance.endpoint(), provenance.watch()));
    }

    static Provenance provenance(byte[] row) throws IOException {
        DataInput in = open(row);
        return new Provenance(string(in), string(in), string(in));
    }

    static byte[] encode(Position position) {
        return write(out -> {
            strings(out, position.version());
            out.writeLong(position.time().toEpochMilli());
        });
    }

    static Position position(byte[] row) throws IOException {
        DataInput in = open(row);
        return new Position(string(in), Instant.ofEpochMilli(in.readLong()));
    }

    static byte[] encode(Snapshot<?> object, Stored body, String dictionary) {
        return write(out -> {
            strings(out, object.namespace(), object.name(), object.uid(), object.resourceVersion());
            out.writeLong(object.generation());
            out.writeLong(object.deletionTime().map(Instant::getEpochSecond).orElse(-1L));
            out.writeInt(object.labels().size());
            for (Map.Entry<String, String> label : object.labels().entrySet()) {
                strings(out, label.getKey(), label.getValue());
            }
            out.writeInt(object.owners().size());
            for (Owner owner : object.owners()) {
                strings(out, owner.apiVersion(), owner.kind(), owner.name(), owner.uid());
                out.writeBoolean(owner.controller());
            }
            out.writeInt(object.finalizers().size());
            strings(out, object.finalizers().toArray(String[]::new));
            out.writeByte(CONTENTS.indexOf(body.content()));
            strings(out, dictionary);
            out.writeInt(body.checksum());
            out.writeInt(body.length());
            out.writeInt(body.base().length);
            out.write(body.base());
            out.writeBoolean(body.deflated());
            byte[] delta = body.delta();
            out.writeInt(delta == null ? 0 : delta.length);
            out.write(delta == null ? new byte[0] : delta);
        });
    }

    static Entry object(byte[] row, Map<String, Dictionary> dictionaries) throws IOException {
        DataInputStream in = open(row);
        var key = new Key(string(in), string(in));
        String uid = string(in);
        String version = string(in);
        long generation = in.readLong();
        long deletionTime = in.readLong();
        Map<String, String> labels = new HashMap<>();
        for (int left = in.readInt(); left > 0; left--) {
            labels.put(string(in), string(in));
        }
        List<Owner> owners = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            owners.add(new Owner(string(in), string(in), string(in), string(in), in.readBoolean()));
        }
        List<String> finalizers = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            finalizers.add(string(in));
        }
        Content content = CONTENTS.get(in.readByte());
        String name = string(in);
        Dictionary dictionary = name.isEmpty() ? Dictionary.NONE : dictionaries.get(name);
        if (dictionary == null) {
            throw new IOException("the dictionary of " + key + " is missing");
        }
        int checksum = in.readInt();
        int length = in.readInt();
        byte[] base = in.readNBytes(in.readInt());
        boolean deflated = row[0] == 1 || in.readBoolean();
        byte[] delta = in.readNBytes(row[0] == 1 ? 0 : in.readInt());
        var body = new Stored(base, deflated, length, dictionary, delta.length == 0 ? null : delta, checksum, content);
        return new Entry(
                new Metadata(
                        key,
                        uid,
                        version,
                        generation,
                        labels,
                        owners,
                        List.copyOf(finalizers),
                        deletionTime < 0 ? null : Instant.ofEpochSecond(deletionTime)),
                body);
    }

    private interface Writer {
        void write(DataOutput out) throws IOException;
    }

    /** Every row but a dictionary, whose name is its hash, starts with the format and ends with a CRC-32C. */
    private static byte[] write(Writer writer) {
        var bytes = new ByteArrayOutputStream(2048);
        try (var out = new DataOutputStream(bytes)) {
            out.writeByte(FORMAT);
            writer.write(out);
            out.writeInt(0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        byte[] row = bytes.toByteArray();
        return ByteBuffer.wrap(row).putInt(row.length - 4, checksum(row)).array();
    }

    private static int checksum(byte[] row) {
        var crc = new CRC32C();
        crc.update(row, 0, row.length - 4);
        return (int) crc.getValue();
    }

    private static DataInputStream open(byte[] row) throws IOException {

        if (row.length < 5 || checksum(row) != ByteBuffer.wrap(row).getInt(row.length - 4)) {
            throw new IOException("an entry fails its checksum");
        }
        if (row[0] < 1 || row[0] > FORMAT) {
            throw new IOException(
                    "an entry has format " + row[0] + ", from a newer release; this one reads up to " + FORMAT);
        }
        return new DataInputStream(new ByteArrayInputStream(row, 1, row.length - 5));
    }

    private static void strings(DataOutput out, String... values) throws IOException {
        for (String value : values) {
            for (int from = 0; from <= value.length(); from += CHUNK) {
                out.writeUTF(value.substring(from, Math.min(value.length(), from + CHUNK)));
            }
        }
    }

    private static String string(DataInput in) throws IOException {
        String chunk = in.readUTF();
        return chunk.length() < CHUNK ? chunk : chunk + string(in);
    }
}
