package dev.watchkeeper.transport.internal.json;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyName;
import com.fasterxml.jackson.databind.exc.MismatchedInputException;
import com.fasterxml.jackson.databind.introspect.Annotated;
import com.fasterxml.jackson.databind.introspect.AnnotatedMethod;
import com.fasterxml.jackson.databind.introspect.NopAnnotationIntrospector;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.time.Month;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The mapper of fabric8 7. It is the only class that needs Jackson 2, and is loaded only beside it. */
final class Jackson2Mapper implements ClassMapper {
    private final ObjectMapper mapper;

    /** With the settings of {@code new KubernetesSerialization()}, over a faster parser. */
    Jackson2Mapper() {
        this(((ObjectMapper) Fabric8.mapperOf(new KubernetesSerialization()))
                .copyWith(new JsonFactoryBuilder()
                        .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
                        .build()));
    }

    Jackson2Mapper(Object borrowed) {
        mapper = ((ObjectMapper) borrowed)
                .copy()
                .registerModule(new com.fasterxml.jackson.databind.module.SimpleModule()
                        .addDeserializer(Month.class, new MonthReader()))
                .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
                .disable(DeserializationFeature.FAIL_ON_NULL_FOR_PRIMITIVES)
                .addHandler(new com.fasterxml.jackson.databind.deser.DeserializationProblemHandler() {

                    @Override
                    public Object handleWeirdStringValue(
                            com.fasterxml.jackson.databind.DeserializationContext context,
                            Class<?> type,
                            String value,
                            String message) {
                        return ClassMapper.byFormerName(type, value, NOT_HANDLED);
                    }

                    @Override
                    public Object handleWeirdKey(
                            com.fasterxml.jackson.databind.DeserializationContext context,
                            Class<?> type,
                            String key,
                            String message) {
                        return ClassMapper.byFormerName(type, key, NOT_HANDLED);
                    }
                });
        mapper.setConfig(mapper.getDeserializationConfig().withAppendedAnnotationIntrospector(new FormerNames()));
    }

    @Override
    public byte[] write(Object value) {
        try {
            return mapper.writeValueAsBytes(value);
        } catch (IOException e) {
            throw new IllegalArgumentException(
                    value.getClass().getName() + " cannot be written as JSON: " + e.getMessage(), e);
        }
    }

    @Override
    public <T> T read(byte[] json, Class<T> type) throws Misfit {
        try {
            return mapper.readValue(json, type);
        } catch (StreamConstraintsException | StackOverflowError e) {
            throw tooDeep();
        } catch (JsonMappingException e) {
            if (e.getCause() instanceof StreamConstraintsException) {
                throw tooDeep();
            }
            throw Misfit.at(
                    e.getPath().stream()
                            .<Object>map(step -> step.getFieldName() != null ? step.getFieldName() : step.getIndex())
                            .toList(),
                    e instanceof MismatchedInputException mismatch ? mismatch.getTargetType() : null,
                    e);
        } catch (IOException e) {
            throw Misfit.at(List.of(), null, e);
        }
    }

    private Misfit tooDeep() {
        return Misfit.beyond(mapper.getFactory().streamReadConstraints().getMaxNestingDepth());
    }

    private static final class FormerNames extends NopAnnotationIntrospector {
        private static final long serialVersionUID = 1L;

        @Override
        public @Nullable List<PropertyName> findPropertyAliases(Annotated member) {
            return member instanceof AnnotatedMethod
                    ? ClassMapper.formerNames(member.getName()).stream()
                            .map(PropertyName::construct)
                            .toList()
                    : null;
        }
    }

    private static final class MonthReader extends com.fasterxml.jackson.databind.JsonDeserializer<Month> {
        @Override
        public Month deserialize(
                com.fasterxml.jackson.core.JsonParser in, com.fasterxml.jackson.databind.DeserializationContext context)
                throws IOException {
            Optional<Month> month = ClassMapper.month(in.getText());
            return month.isPresent() ? month.get() : context.reportInputMismatch(Month.class, "not a month");
        }
    }
}
