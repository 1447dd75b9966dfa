# One K-means iteration: the point count and the coordinate sums of each centroid's cluster.
format: 1
kernel_name: kmeans
sources: [kmeans.vhd]
profile: true
batches:
  centroids:
    fields:
      coords: {type: 'List(non-null Int16)', epc: 4}
  points:
    fields:
      coords: {type: 'List(non-null Int16)', epc: 4}
  clusters:
    mode: write
    fields:
      size: UInt32
      sums: {type: 'List(non-null Int64)', epc: 4}
