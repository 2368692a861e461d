package dev.watchkeeper.checkpoint.internal;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.cache.Owner;
import dev.watchkeeper.cache.Snapshot;
import dev.watchkeeper.cache.internal.Deflated;
import dev.watchkeeper.cache.internal.Dictionary;
import dev.watchkeeper.cache.internal.Metadata;
import dev.watchkeeper.cache.internal.Packed;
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
import java.util.zip.CheckedOutputStream;

/** The stored form of a checkpoint's entries, as docs/storage.md describes it. Changing it takes a new version. */
final class CheckpointFormat {
    static final int FORMAT = 1;
    static final String PROVENANCE = "provenance";
    static final String POSITION = "position/";
    static final String DICTIONARY = "dictionary/";
    static final String OBJECT = "object/";
    static final String OFFERED = "offered/";

    /** An empty version means that the objects are of no one resourceVersion. */
    record Position(String version, Instant time) {}

    record Entry(Metadata metadata, Packed.Stored body) {}

    private static final List<Packed.Content> CONTENTS =
            List.of(Packed.Content.WHOLE, Packed.Content.UNUSABLE, Packed.Content.HOLLOW);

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

    static byte[] encode(Snapshot<?> object, Packed.Stored body, String dictionary) {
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
            out.writeInt(body.json().length());
            out.writeInt(body.json().bytes().length);
            out.write(body.json().bytes());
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
        Packed.Content content = CONTENTS.get(in.readByte());
        String name = string(in);
        Dictionary dictionary = name.isEmpty() ? Dictionary.NONE : dictionaries.get(name);
        if (dictionary == null) {
            throw new IOException("the dictionary of " + key + " is missing");
        }
        int checksum = in.readInt();
        int length = in.readInt();
        var body = new Packed.Stored(new Deflated(in.readNBytes(in.readInt()), length, dictionary), checksum, content);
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
        var bytes = new ByteArrayOutputStream(1024);
        var checked = new CheckedOutputStream(bytes, new CRC32C());
        try (var out = new DataOutputStream(checked)) {
            out.writeByte(FORMAT);
            writer.write(out);
            out.writeInt((int) checked.getChecksum().getValue());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    private static DataInputStream open(byte[] row) throws IOException {
        var crc = new CRC32C();
        crc.update(row, 0, Math.max(0, row.length - 4));
        if (row.length < 5 || (int) crc.getValue() != ByteBuffer.wrap(row).getInt(row.length - 4)) {
            throw new IOException("an entry fails its checksum");
        }
        if (row[0] != FORMAT) {
            throw new IOException("an entry has format " + row[0] + ", from a newer release; this one reads " + FORMAT);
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
