import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Reads a topic with Kafka's own client, and writes each key to a twin with as many partitions to
 * see where that client puts it.
 *
 * <p>Usage: ReadRecords ADDRESS TOPIC TWIN. Prints a line of JSON for each record, with text in hex.
 */
public class ReadRecords {
  public static void main(String[] arguments) throws Exception {
    Map<String, Object> settings = Map.of("bootstrap.servers", arguments[0], "linger.ms", 0);
    String topic = arguments[1];
    String twin = arguments[2];
    try (var consumer =
            new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
        var producer =
            new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      var partitions =
          consumer.partitionsFor(topic).stream()
              .map(each -> new TopicPartition(topic, each.partition()))
              .toList();
      consumer.assign(partitions);
      consumer.seekToBeginning(partitions);
      var ends = consumer.endOffsets(partitions);
      while (partitions.stream().anyMatch(each -> consumer.position(each) < ends.get(each))) {
        for (var record : consumer.poll(Duration.ofMillis(100))) {
          int chosen = producer.send(new ProducerRecord<>(twin, record.key(), "")).get().partition();
          var headers = new StringJoiner(", ", "{", "}");
          for (var header : record.headers()) {
            headers.add("\"%s\": \"%s\"".formatted(header.key(), HexFormat.of().formatHex(header.value())));
          }
          System.out.printf(
              "{\"partition\": %d, \"chosen\": %d, \"key\": \"%s\", \"value\": \"%s\", \"headers\": %s}%n",
              record.partition(), chosen, hex(record.key()), hex(record.value()), headers);
        }
      }
    }
  }

  private static String hex(String text) {
    return HexFormat.of().formatHex(text.getBytes(StandardCharsets.UTF_8));
  }
}
