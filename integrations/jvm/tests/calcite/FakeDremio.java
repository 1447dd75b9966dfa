package fletchgen.tests.calcite;

import fletchgen.Selection;
import fletchgen.calcite.FilterOperator;
import fletchgen.calcite.FletchgenFilter;
import fletchgen.tests.Vectors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.VarCharVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.calcite.DataContext;
import org.apache.calcite.adapter.java.JavaTypeFactory;
import org.apache.calcite.interpreter.Interpreter;
import org.apache.calcite.jdbc.JavaTypeFactoryImpl;
import org.apache.calcite.linq4j.Enumerable;
import org.apache.calcite.linq4j.Linq4j;
import org.apache.calcite.linq4j.QueryProvider;
import org.apache.calcite.linq4j.function.Strict;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.hep.HepPlanner;
import org.apache.calcite.plan.hep.HepProgram;
import org.apache.calcite.prepare.RelOptTableImpl;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.logical.LogicalTableScan;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.schema.ScannableTable;
import org.apache.calcite.schema.SchemaPlus;
import org.apache.calcite.schema.impl.AbstractTable;
import org.apache.calcite.schema.impl.ScalarFunctionImpl;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.tools.Frameworks;
import org.apache.calcite.tools.Planner;

/**
 * A fake of Dremio. Calcite parses, plans and runs a query on the table {@code T (ID, A, B)}. This
 * class runs only the rule's nodes, on Arrow batches with 16-bit selection vectors between them.
 */
public final class FakeDremio {
  private static final int BATCH_ROW_COUNT = 4095;

  private final SchemaPlus schema = Frameworks.createRootSchema(false);
  private final List<Object[]> table;

  FakeDremio(List<Object[]> table) {
    this.table = table;
    schema.add("T", new MemoryTable(table));
    schema.add("REGEXP_LIKE", ScalarFunctionImpl.create(FakeDremio.class, "regexpLike"));
  }

  /** Implements REGEXP_LIKE with Dremio's semantics. */
  @Strict
  public static Boolean regexpLike(String row, String pattern) {
    return Pattern.compile(pattern, Pattern.DOTALL).matcher(row).find();
  }

  RelNode planQuery(String sql) throws Exception {
    Planner planner =
        Frameworks.getPlanner(Frameworks.newConfigBuilder().defaultSchema(schema).build());
    return planner.rel(planner.validate(planner.parse(sql))).project();
  }

  static RelNode applyRule(RelNode plan, RelOptRule rule) {
    var planner = new HepPlanner(HepProgram.builder().addRuleInstance(rule).build());
    planner.setRoot(plan);
    return planner.findBestExp();
  }

  List<List<Object>> executePlan(RelNode plan) {
    try (var interpreter = new Interpreter(new Context(schema), runOperators(plan))) {
      return interpreter.toList().stream().map(Arrays::asList).toList();
    }
  }

  /** Executes each chain of the rule's nodes, and replaces the chain with a scan of its result. */
  private RelNode runOperators(RelNode node) {
    if (!(node instanceof FletchgenFilter)) {
      return node.copy(
          node.getTraitSet(), node.getInputs().stream().map(this::runOperators).toList());
    }
    var operators = new ArrayList<FilterOperator>();
    for (RelNode input = node; input instanceof FletchgenFilter filter; input = input.getInput(0)) {
      operators.add(0, filter.open());
    }
    var selectedRows = new ArrayList<Object[]>();
    for (int start = 0; start < table.size(); start += BATCH_ROW_COUNT) {
      var batch = table.subList(start, Math.min(start + BATCH_ROW_COUNT, table.size()));
      filterBatch(batch, operators).rows().forEach(row -> selectedRows.add(batch.get(row)));
    }
    operators.forEach(FilterOperator::close);
    var selected = new MemoryTable(selectedRows);
    var result =
        RelOptTableImpl.create(
            null, node.getRowType(), List.of("SELECTED"), selected, type -> null);
    return LogicalTableScan.create(node.getCluster(), result, List.of());
  }

  private static Selection filterBatch(List<Object[]> rows, List<FilterOperator> operators) {
    try (var allocator = new RootAllocator();
        var batch =
            VectorSchemaRoot.of(
                createVector(rows, 0, allocator),
                createVector(rows, 1, allocator),
                createVector(rows, 2, allocator))) {
      Selection incoming = null;
      for (FilterOperator operator : operators) {
        Selection outgoing = Selection.allocate(Selection.Format.INDICES_16, BATCH_ROW_COUNT);
        operator.filter(batch, incoming, outgoing);
        incoming = outgoing;
      }
      return incoming;
    }
  }

  private static VarCharVector createVector(
      List<Object[]> rows, int index, RootAllocator allocator) {
    var values = rows.stream().map(row -> Objects.toString(row[index], null)).toList();
    return Vectors.fillVector(new VarCharVector("column " + index, allocator), values);
  }

  /** Calcite's DataContext requires the JDBC driver, which this build of Calcite cannot load. */
  private record Context(SchemaPlus getRootSchema) implements DataContext {
    @Override
    public JavaTypeFactory getTypeFactory() {
      return new JavaTypeFactoryImpl();
    }

    @Override
    public QueryProvider getQueryProvider() {
      return Linq4j.DEFAULT_PROVIDER;
    }

    @Override
    public Object get(String variable) {
      return null;
    }
  }

  private static final class MemoryTable extends AbstractTable implements ScannableTable {
    private final List<Object[]> rows;

    MemoryTable(List<Object[]> rows) {
      this.rows = rows;
    }

    @Override
    public RelDataType getRowType(RelDataTypeFactory types) {
      var columns = types.builder().add("ID", SqlTypeName.INTEGER);
      List.of("A", "B").forEach(name -> columns.add(name, SqlTypeName.VARCHAR).nullable(true));
      return columns.build();
    }

    @Override
    public Enumerable<Object[]> scan(DataContext context) {
      return Linq4j.asEnumerable(rows);
    }
  }
}
