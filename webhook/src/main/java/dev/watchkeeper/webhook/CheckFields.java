package dev.watchkeeper.webhook;

import static dev.watchkeeper.webhook.internal.Conversions.OTHER_VERSIONS;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.Client;
import dev.watchkeeper.runtime.internal.Text;
import dev.watchkeeper.transport.ApiException;
import dev.watchkeeper.transport.Kind;
import dev.watchkeeper.transport.internal.json.Json;
import dev.watchkeeper.webhook.internal.Conversions;
import dev.watchkeeper.webhook.internal.Omission;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A validating hook that tries a write's conversions before it is stored, as a conversion cannot tell a write from a
 * read. It refuses a write that would lose a field, or that brings an invalid one in its annotation.
 */
record CheckFields(Converter converter, Client client, StoredObjects stored, ConversionFailures failures)
        implements Hook {
    static final String PATH = "/check-fields";

    private static final Pattern NO_RIGHT = Pattern.compile("cannot \\w+ resource");

    /** Empty if there is neither a problem nor an omission. */
    static Optional<String> refusal(
            JsonNode object, String other, Stream<String> problems, Optional<Converter.Omitted> omission) {
        return problems.map(problem -> problem + "; make this change through " + Converter.version(other))
                .findFirst()
                .or(() -> omission.map(Converter.Omitted::cause))
                .map(cause -> Converter.subject(object) + " would not be whole in " + other + ": " + cause);
    }

    @Override
    public byte[] answer(RawJson raw, Capacity.Room room) {
        Function<String, RawJson> request =
                raw.members("operation", "object", "oldObject", "dryRun", "resource", "subResource", "options");
        if (request.apply("operation").text().equals("DELETE")) {
            return ConvertedWrite.of(name -> request.apply(name.equals("object") ? "oldObject" : name), converter, room)
                    .flatMap(write ->
                            lossInDelete(write, request.apply("options").tree()).map(cause -> refuse(write, cause)))
                    .orElseGet(() -> PROBE.answer(raw, room));
        }
        Optional<ConvertedWrite> given = request.apply("subResource").text().equals("scale")
                ? scaled(
                        request.apply("resource").tree(),
                        Converter.keyOf(request.apply("object").tree()),
                        room)
                : ConvertedWrite.of(request, converter, room);
        boolean dryRun = request.apply("dryRun").tree().asBoolean(false);
        return given.flatMap(write -> objection(write, dryRun).map(cause -> refuse(write, cause)))
                .orElseGet(() -> PROBE.answer(raw, room));
    }

    private byte[] refuse(ConvertedWrite write, String cause) {
        // The server may have had it converted for its managedFields, but it is not stored.
        write.others().forEach(other -> failures.succeeded(Converter.subject(write.object()), other.apiVersion()));
        return Json.bytes(refusal(422, cause));
    }

    /** A review of the scale lacks the object, though the server stores all of it anew. */
    private Optional<ConvertedWrite> scaled(JsonNode resource, Key key, Capacity.Room room) {
        String apiVersion = resource.path("group").asString("") + "/"
                + resource.path("version").asString("");
        return converter.kinds().stream()
                .filter(kind -> kind.apiVersion().equals(apiVersion)
                        && kind.plural().equals(resource.path("resource").asString("")))
                .findFirst()
                .flatMap(kind -> client.fetch(Kind.of(apiVersion, kind.name()), key))
                .map(Json::treeOf)
                .map(found -> new ConvertedWrite(converter, (ObjectNode) found, found, false, room.forLargest(4)));
    }

    /** An object that waits for a finalizer is stored anew, also if that is the garbage collector's. */
    private Optional<String> lossInDelete(ConvertedWrite write, JsonNode options) {
        boolean waits = isHeld(write.object())
                || options.path("propagationPolicy").asString("").matches("Foreground|Orphan")
                || options.path("orphanDependents").asBoolean(false);
        return waits ? lossBeforeItGoes(write) : Optional.empty();
    }

    private static boolean isHeld(JsonNode object) {
        return !object.at("/metadata/finalizers").isEmpty();
    }

    /** A change of the metadata alone loses fields only if the object is not migrated, and would not be whole then. */
    private Optional<String> lossBeforeItGoes(ConvertedWrite write) {
        return Omission.of(write.inStorageVersion())
                .filter(omission -> isUnmigrated(write, omission))
                .map(omission ->
                        Converter.subject(write.object()) + " would wait for its finalizers without some fields, as "
                                + omission.cause() + "; " + omission.remedy() + " first");
    }

    /** An object that was stored with the label has nothing left to lose, and has it in every version. */
    private boolean isUnmigrated(ConvertedWrite write, Omission omission) {
        return Stream.concat(Stream.of(write.version()), write.others().stream().map(Kind::apiVersion))
                .filter(version -> Converter.version(version).equals(omission.wholeIn()) && !write.isStorage(version))
                .flatMap(version -> stored.read(write.object(), version).stream())
                .anyMatch(whole -> Omission.of(whole).isEmpty());
    }

    private Optional<String> objection(ConvertedWrite write, boolean dryRun) {
        boolean isGoing = ConvertedWrite.isGoing(write.old());
        boolean isStorage = write.isStorage(write.version());
        if (isGoing && (isStorage || onlyReleases(write))) {
            return isHeld(write.object()) ? lossBeforeItGoes(write) : Optional.empty();
        }
        // What was stored while this hook was not called must not stop every later write that leaves it as it is.
        return omitsFields(write)
                .or(() -> loss(write).filter(cause -> !((isStorage || isGoing) && wasTroubled(write))))
                .or(() -> dryRun || write.old().isObject() ? Optional.empty() : invalidity(write));
    }

    private static boolean onlyReleases(ConvertedWrite write) {
        return write.old() instanceof ObjectNode old
                && old.at("/metadata/finalizers").size()
                        > write.object().at("/metadata/finalizers").size()
                && LostFields.wholeIn(old).equals(LostFields.wholeIn(write.object()))
                && Difference.content(old).equals(Difference.content(write.object()));
    }

    private static Optional<String> omitsFields(ConvertedWrite write) {
        return Stream.of(write.object(), write.old())
                .flatMap(state -> Omission.of(state).stream())
                .filter(omission -> write.others().stream()
                        .anyMatch(other -> Converter.version(other.apiVersion()).equals(omission.wholeIn())))
                .findFirst()
                .map(omission -> Converter.subject(write.object()) + " cannot be written through "
                        + Converter.version(write.version()) + ", as " + omission.cause()
                        + "; make this change through " + omission.wholeIn())
                .or(() -> Optional.of("the label " + Conversions.WHOLE_IN
                                + " says that fields are missing, so it cannot be written")
                        .filter(cause -> !LostFields.wholeIn(write.object()).isEmpty()));
    }

    private static Optional<String> loss(ConvertedWrite write) {
        LostFields kept = write.keptIn(write.object());
        if (kept.damaged) {
            return Optional.of("the annotation " + OTHER_VERSIONS + " cannot be read");
        }
        if (write.hasSetAside()) {
            return Optional.of(
                    Converter.subject(write.object()) + " would lose fields that are kept in its annotation "
                            + OTHER_VERSIONS
                            + ": an apply or a mutating hook has changed a list whose schema has no keys, or a kept value is not valid");
        }
        // A write of the status cannot change the annotation, so that may still describe an earlier status.
        ObjectNode current = write.old() instanceof ObjectNode old
                        && Objects.equals(LostFields.textOf(old), LostFields.textOf(write.object()))
                ? LostFields.withText(write.object(), write.refreshed(old))
                : write.object();
        // A conversion that is not whole reads the CRD anew, so only after it is the storage version known.
        return write.others().stream()
                .map(Kind::apiVersion)
                .flatMap(other -> write
                        .convert(current, other)
                        .filter(there -> kept.has(other) || write.isStorage(other))
                        .flatMap(there -> lossIn(write, other, there))
                        .stream())
                .findFirst();
    }

    /** Only the storage version must have room, but a kept value cannot be judged without the way back. */
    private static Optional<String> lossIn(ConvertedWrite write, String other, Converter.Converted there) {
        Optional<String> contradiction = contradiction(write, there);
        boolean isUnjudged = contradiction.isPresent()
                && there.omission().map(Converter.Omitted::thrown).isPresent();
        return refusal(
                write.object(),
                other,
                Stream.concat(there.problems().stream(), contradiction.filter(unused -> !isUnjudged).stream()),
                there.omission().filter(unused -> isUnjudged || write.isStorage(other)));
    }

    /** The two versions would say different things, and a hook that judges one would not have judged the other. */
    private static Optional<String> contradiction(ConvertedWrite write, Converter.Converted there) {
        boolean isNew = !there.agrees() && write.undoesAnEdit(there.object());
        return isNew ? Optional.of("it contradicts a value in its annotation " + OTHER_VERSIONS) : Optional.empty();
    }

    private static boolean wasTroubled(ConvertedWrite write) {
        return write.others().stream()
                .flatMap(other -> write.convert(write.old(), other.apiVersion()).stream())
                .anyMatch(before ->
                        !before.isWhole() && LostFields.wholeIn(before.object()).isEmpty());
    }

    /** The server validates only the version that was written, so it is shown the others in a dry run. */
    private Optional<String> invalidity(ConvertedWrite write) {
        LostFields kept = write.keptIn(write.object());
        for (Kind<?> other : write.others().stream()
                .filter(each -> kept.has(each.apiVersion()))
                .toList()) {
            try {
                Set<String> found = write.convert(write.object(), other.apiVersion())
                        .map(whole -> objections(whole.object()))
                        .orElseGet(TreeSet::new);
                if (!found.isEmpty()) {
                    write.convert(LostFields.withText(write.object(), null), other.apiVersion())
                            .ifPresent(bare -> found.removeAll(objections(bare.object())));
                }
                if (!found.isEmpty()) {
                    return Optional.of("with the values in its annotation " + OTHER_VERSIONS + ", "
                            + Converter.subject(write.object()) + " is not valid in " + other.apiVersion() + ": "
                            + String.join("; ", found));
                }
            } catch (ApiException e) {
                return Optional.of("the annotation " + OTHER_VERSIONS + " cannot be checked: " + Text.of(e));
            }
        }
        return Optional.empty();
    }

    private Set<String> objections(ObjectNode state) {
        try {
            var unused = client.dryRun().create(Untyped.of(LostFields.withText(state, null)));
            return new TreeSet<>();
        } catch (ApiException e) {
            if (e.code() == 0
                    || e.code() == 429
                    || e.code() >= 500
                    || NO_RIGHT.matcher(Text.of(e)).find()) {
                throw e;
            }
            // Any other refusal, such as a quota's, comes after the validation or meets the write itself too.
            return e.causes().stream()
                    .filter(cause -> e.code() == 422)
                    .map(cause -> cause.getField() + ": " + cause.getMessage())
                    .collect(Collectors.toCollection(TreeSet::new));
        }
    }
}
