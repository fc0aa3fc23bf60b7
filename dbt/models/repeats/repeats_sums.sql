-- These sums are kept beside the scorer's own, whose `examples` counts samples.
select * from ({{ sum_by_slice(ref('repeats_statistics'), source('lake', 'repeats')) }})
where statistic != 'examples'
