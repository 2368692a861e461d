package dev.watchkeeper.webhook;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.watchkeeper.runtime.internal.Clock;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.internal.Omission;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.LongConsumer;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * Answers the server's requests for conversions, which do not say whether they are for a read or a write. An object
 * that is not whole is refused only if it cannot have come from storage, so it never fails a list. {@link CheckFields}
 * refuses the other writes.
 */
record ConversionHook(Converter converter, StoredObjects stored, ConversionFailures failures) implements Hook {

    /** The answer is held while its buffer doubles, as an array, and in its envelope. */
    private static final int COPIES = 4;

    private static final Duration CLOCKS_APART = Duration.ofMinutes(15);

    /** What a write can change while the generation stays. */
    private static final List<String> OUTSIDE_GENERATION = List.of(
            "/status",
            "/metadata/labels",
            "/metadata/annotations",
            "/metadata/finalizers",
            "/metadata/ownerReferences");

    @Override
    public byte[] answer(RawJson raw, Capacity.Room room) {
        Function<String, RawJson> request = raw.members("objects", "desiredAPIVersion");
        String wanted = request.apply("desiredAPIVersion").text();
        var out = new ByteArrayOutputStream();
        out.writeBytes("{\"result\":{\"status\":\"Success\"},\"convertedObjects\":[".getBytes(UTF_8));
        int empty = out.size();
        LongConsumer forObject = room.forLargest(Converter.TREES);
        LongConsumer forAnnotation = room.forLargest(2);
        LongConsumer forGrowth = room.forLargest(COPIES);
        request.apply("objects").forEach((unnamed, each) -> {
            forObject.accept(each.cost() + each.length());
            byte[] converted = Json.bytes(convert((ObjectNode) each.tree(), wanted, forAnnotation));
            forGrowth.accept((long) out.size() + converted.length - raw.length());
            out.writeBytes(out.size() == empty ? new byte[0] : new byte[] {','});
            out.writeBytes(converted);
        });
        out.writeBytes("]}".getBytes(UTF_8));
        return out.toByteArray();
    }

    private ObjectNode convert(ObjectNode object, String wanted, LongConsumer reserve) {
        String subject = Converter.subject(object);
        Optional<Converter.Converted> result;
        try {
            result = whole(object, wanted, reserve)
                    .map(whole -> converter.complete(object, whole, reserve))
                    .orElseGet(() -> Optional.of(converter.convert(object, wanted, reserve)));
        } catch (Capacity.Exceeded e) {
            throw e;
        } catch (RuntimeException | Error e) {
            failures.failed(subject, wanted, e);
            throw new IllegalStateException("cannot convert " + subject + " to " + wanted + ": " + Text.of(e), e);
        }
        // An apply takes its result through the version of each manager, and stores what comes back.
        Converter.Converted converted = result.orElseThrow(() -> cannotPass(object));
        if (converted.isWhole()) {
            failures.succeeded(subject, wanted);
        } else if (hasLostThem(object) || (mayBeStored(object, wanted) && !isBeingStored(object, converted, reserve))) {
            failures.incomplete(
                    subject,
                    wanted,
                    converted.problems().stream()
                            .findFirst()
                            .orElseGet(() -> converted.omission().orElseThrow().cause()),
                    converted.omission().map(Converter.Omitted::thrown).orElse(null));
        } else {
            throw new IllegalStateException(
                    CheckFields.refusal(object, wanted, converted.problems().stream(), converted.omission())
                            .orElseThrow());
        }
        return converted.object();
    }

    private static IllegalStateException cannotPass(ObjectNode partial) {
        Omission omission = Omission.of(partial).orElseThrow();
        return new IllegalStateException(Converter.subject(partial) + " cannot pass through "
                + Converter.version(Converter.apiVersion(partial)) + ", as " + omission.cause()
                + (omission.isTooLarge()
                        ? "; change those by a patch through " + omission.wholeIn()
                                + ", or run `watchkeeper migrate` before an apply"
                        : "; " + omission.remedy()));
    }

    /**
     * The stored object, if it has the fields that this one omits. No hook sees a delete's write, or the conversions
     * within an apply, so only this keeps them from losing those.
     */
    private Optional<ObjectNode> whole(ObjectNode object, String wanted, LongConsumer reserve) {
        Optional<ObjectNode> whole = LostFields.wholeIn(object).equals(Converter.version(wanted))
                ? stored.readOnce(object, wanted)
                        .filter(found -> LostFields.wholeIn(found).isEmpty())
                : Optional.empty();
        whole.ifPresent(found -> reserve.accept(Converter.TREES * new RawJson(Json.bytes(found)).cost()));
        return whole;
    }

    /**
     * Whether fields are about to be lost on the way into the storage version. Until a migration, that looks like the
     * read of an old object, and the hook that should refuse it may have timed out. But what is read is on the server,
     * or a later state of it is, or it was there before, or it is too old to be a create. If the server cannot be
     * asked, as under that same load, a read that fails is better than a field that is lost.
     */
    private boolean isBeingStored(ObjectNode object, Converter.Converted converted, LongConsumer reserve) {
        JsonNode crd = converter.crdOf(object);
        String own = Converter.apiVersion(object);
        String wanted = Converter.apiVersion(converted.object());
        if (converted.omission().isEmpty()
                || isReleased(object)
                || !Converter.versionIn(crd, wanted).path("storage").asBoolean(false)
                || !Converter.versionIn(crd, own).path("served").asBoolean(false)) {
            return false;
        }
        if (stored.hasHad(object)) {
            return false;
        }
        try {
            ObjectNode found = stored.read(object, own).orElse(null);
            if (found == null) {
                return isRecent(object);
            }
            if (differ(found, object)
                    || converter.convert(found, wanted, reserve).omission().isEmpty()) {
                return generation(found) <= generation(object);
            }
            stored.remember(object);
            return false;
        } catch (ApiException unknown) {
            return true;
        }
    }

    /** The server removes such an object, and does not store it. */
    private static boolean isReleased(JsonNode object) {
        return ConvertedWrite.isGoing(object)
                && object.at("/metadata/finalizers").isEmpty();
    }

    private static long generation(JsonNode object) {
        return object.at("/metadata/generation").asLong(0);
    }

    private static boolean differ(JsonNode one, JsonNode other) {
        return generation(one) != generation(other)
                || OUTSIDE_GENERATION.stream()
                        .anyMatch(part -> Difference.holdsMore(one.at(part), other.at(part), Schema.UNKNOWN)
                                || Difference.holdsMore(other.at(part), one.at(part), Schema.UNKNOWN));
    }

    private static boolean isRecent(JsonNode object) {
        return object.at("/metadata/creationTimestamp")
                .stringValueOpt()
                .map(created -> Instant.parse(created).plus(CLOCKS_APART).isAfter(Clock.SYSTEM.now()))
                .orElse(true);
    }

    /** The label is given on the way out of the storage version. */
    private boolean isOnItsWayBack(JsonNode object, String wanted) {
        return LostFields.wholeIn(object).equals(Converter.version(wanted))
                && !Converter.versionIn(converter.crdOf(object), Converter.apiVersion(object))
                        .path("storage")
                        .asBoolean(true);
    }

    /** It lacks fields in the very version that had them, so it was stored without them. */
    private static boolean hasLostThem(JsonNode object) {
        return LostFields.wholeIn(object).equals(Converter.version(Converter.apiVersion(object)));
    }

    private boolean mayBeStored(JsonNode object, String wanted) {
        JsonNode versions = converter.crdOf(object).at("/status/storedVersions");
        String version = Converter.version(Converter.apiVersion(object));
        return !isOnItsWayBack(object, wanted)
                && (versions.isEmpty()
                        || versions.valueStream()
                                .anyMatch(each -> each.asString("").equals(version)));
    }

    @Override
    public ObjectNode refusal(int code, String message) {
        ObjectNode response = Json.object();
        response.putObject("result").put("status", "Failure").put("message", message);
        return response;
    }
}
